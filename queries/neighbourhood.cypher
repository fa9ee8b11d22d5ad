// The facts that hold and the events that have happened, with an entity at either end.
// $entity (entity): the entity in the middle
// $relation (relation, optional): only this relation's
MATCH (s:Entity {id: $entity})-[f:FACT]->(o:Entity)
WHERE stands(f)
  AND f.relation = $relation
RETURN s.name AS subject, f.relation AS relation, o.name AS object, 'out' AS direction, f.id AS id
UNION ALL
MATCH (o:Entity {id: $entity})<-[f:FACT]-(s:Entity)
WHERE stands(f) AND s.id <> o.id
  AND f.relation = $relation
RETURN s.name AS subject, f.relation AS relation, o.name AS object, 'in' AS direction, f.id AS id
