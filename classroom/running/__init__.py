"""Running one hand-in within its limits, and judging its answers."""
