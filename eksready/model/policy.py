"""The name of the repair that rules offer."""

UPDATE_ADDON = "update-addon"
