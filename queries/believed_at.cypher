// The facts at a point on both time axes.
// $valid_at (time): the moment in the world
// $known_at (time): the moment in the store's knowledge
// $subject (entity, optional): only this entity's
// $relation (relation, optional): only this relation's
// Graph: all time
MATCH (s:Entity)-[f:FACT|FORMER_FACT]->(o:Entity)
WHERE valid_at(f, $valid_at) AND known_at(f, $known_at)
  AND s.id = $subject
  AND f.relation = $relation
RETURN s.name AS subject, f.relation AS relation, o.name AS object,
       f.valid_from AS valid_from, f.valid_to AS valid_to, f.id AS id
ORDER BY subject, relation, object
