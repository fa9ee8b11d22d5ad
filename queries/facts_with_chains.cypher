// The facts that hold and the events that have happened, with their evidence and the actions that led to each.
// $subject (entity, optional): only this entity's
// $relation (relation, optional): only this relation's
// Graph: all time
MATCH (s:Entity)-[f:FACT]->(o:Entity)
WHERE stands(f)
  AND s.id = $subject
  AND f.relation = $relation
WITH s.name AS subject, f.relation AS relation, o.name AS object, f.id AS id

MATCH (t:Entity)<-[u:SUPPORTS]-(e:Observation)
WHERE u.fact = id
  AND t.id = $subject
WITH subject, relation, object, id, collect(e.id) AS evidence,
     coalesce(min(CASE WHEN e.kind <> 'record' THEN e.observed_at END), min(e.observed_at)) AS stated_at

MATCH (t:Entity)<-[u:SUPPORTS]-(first:Observation)
WHERE u.fact = id AND first.observed_at = stated_at
  AND t.id = $subject
// SHORTEST reaches each action once. All paths through a causal graph would be exponentially many.
OPTIONAL MATCH (first)<-[:CAUSED|INFORMED* SHORTEST]-(a:Action)
RETURN subject, relation, object, id, evidence, stated_at,
       a.trajectory AS trajectory, a.step AS step, a.tool AS tool, a.id AS action
ORDER BY subject, relation, object, a.placed_at, step
