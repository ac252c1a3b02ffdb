locals {
  groups = { for name, pools in local.units : name => { for pool in pools : pool => local.tainted } }
}
