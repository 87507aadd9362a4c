"""All of `identify`. Start reading at `procedure`."""
