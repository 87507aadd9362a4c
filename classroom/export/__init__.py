"""From the table to a course's gradebook."""
