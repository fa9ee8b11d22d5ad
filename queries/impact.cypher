// Every step that depended on a step, at any depth and in any run.
// $trajectory (text): the run's id
// $step (number): the step's number
MATCH (:Trajectory {id: $trajectory})-[:HAS_STEP]->(a:Action)
WHERE a.step = $step
MATCH (a)-[:CAUSED|INFORMED* SHORTEST]->(b:Action)
RETURN b.trajectory AS trajectory, b.step AS step, b.tool AS tool, b.input AS input
ORDER BY b.placed_at, step
