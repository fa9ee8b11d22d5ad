// The facts that hold now.
// $subject (entity, optional): only this entity's
// $relation (relation, optional): only this relation's
MATCH (s:Entity)-[f:FACT]->(o:Entity)
WHERE active(f)
  AND s.id = $subject
  AND f.relation = $relation
RETURN s.name AS subject, f.relation AS relation, o.name AS object,
       f.valid_from AS valid_from, f.valid_to AS valid_to, f.id AS id
ORDER BY subject, relation, object
