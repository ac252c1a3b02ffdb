"""The add-on manager, with its own manifests so that it can disagree with what it tests."""
