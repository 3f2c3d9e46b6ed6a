"""Learning sessions, promotion, the schedule and serving."""
