"""From YAML to a validated spec whose words remember their lines."""
