"""The CDKTF app that `cdktf deploy` runs."""

from cdktf import App

from stacks.default import DefaultStack

app = App()
DefaultStack(app, "eksready")
app.synth()
