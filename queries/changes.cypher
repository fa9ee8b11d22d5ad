// What came to be believed, and what ceased to be, between two recorded times.
// $since (time): the earlier recorded time
// $until (time): the later one
// $subject (entity, optional): only this entity's
// Graph: history
MATCH (s:Entity)-[f:FACT|FORMER_FACT]->(o:Entity)
WHERE s.id = $subject
WITH s, f, o, known_at(f, $since) AS before, known_at(f, $until) AS after
WHERE before <> after
RETURN CASE WHEN after THEN 'added' ELSE 'withdrawn' END AS change,
       s.name AS subject, f.relation AS relation, o.name AS object,
       f.valid_from AS valid_from, f.valid_to AS valid_to,
       CASE WHEN after THEN f.recorded_from ELSE f.recorded_to END AS recorded_at, f.id AS id
ORDER BY recorded_at, subject, relation, change DESC, object
