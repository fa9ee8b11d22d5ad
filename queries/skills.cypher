// Each skill with its state, and the number of steps that it was learned from.
// $state (text, optional): active, dormant or invalid
MATCH (s:Entity {type: 'skill'})-[f:FACT {relation: 'skill_state'}]->(v:Entity)
WHERE active(f)
  AND v.name = $state
MATCH (l:Lesson)-[:LEARNED_FROM]->(a:Action)
WHERE l.id = s.name
RETURN l.id AS id, v.name AS state, f.valid_from AS since, l.actions AS actions, count(a) AS steps
ORDER BY steps DESC, id
