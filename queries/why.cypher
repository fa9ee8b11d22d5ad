// Every step that a step depended on, at any depth.
// $trajectory (text): the run's id
// $step (number): the step's number
MATCH (:Trajectory {id: $trajectory})-[:HAS_STEP]->(b:Action)
WHERE b.step = $step
MATCH (b)<-[:CAUSED|INFORMED* SHORTEST]-(a:Action)
RETURN a.trajectory AS trajectory, a.step AS step, a.tool AS tool, a.input AS input
ORDER BY a.placed_at, step
