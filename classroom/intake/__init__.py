"""From a course's download to one repaired notebook for each student."""
