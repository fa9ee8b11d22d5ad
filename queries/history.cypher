// A slot over all of valid time, oldest first.
// $subject (entity): the slot's subject
// $relation (relation): the slot's relation
// Graph: history
MATCH (s:Entity {id: $subject})-[f:FACT]->(o:Entity)
WHERE f.relation = $relation
RETURN s.name AS subject, f.relation AS relation, o.name AS object,
       f.valid_from AS valid_from, f.valid_to AS valid_to, f.id AS id
ORDER BY valid_from IS NOT NULL, valid_from, object
