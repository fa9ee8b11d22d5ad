// The steps that a lesson came from, through the rungs below it if it has any.
// $lesson (text): its id
MATCH (:Lesson {id: $lesson})-[:SUBSUMES*0..4]->(:Lesson)-[:LEARNED_FROM]->(a:Action)
RETURN DISTINCT a.trajectory AS trajectory, a.step AS step, a.tool AS tool
ORDER BY trajectory, step
