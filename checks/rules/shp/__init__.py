"""SHP: non-constant shape inputs."""
