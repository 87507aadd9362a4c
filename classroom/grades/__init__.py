"""The table of grades, the instructor's marks in it, and the students' feedback pages."""
