// The facts that hold at a moment.
// $at (time): the moment, in valid time
// $subject (entity, optional): only this entity's
// $relation (relation, optional): only this relation's
// Graph: all time
MATCH (s:Entity)-[f:FACT]->(o:Entity)
WHERE valid_at(f, $at)
  AND s.id = $subject
  AND f.relation = $relation
RETURN s.name AS subject, f.relation AS relation, o.name AS object,
       f.valid_from AS valid_from, f.valid_to AS valid_to, f.id AS id
ORDER BY subject, relation, object
