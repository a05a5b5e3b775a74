name: OS::Neutron::RBACPolicy
description: Shares a network or another object with a project
properties:
  object_type:
    type: string
    required: true
    constraints:
      - allowed_values: [network, qos_policy, security_group, address_scope, subnetpool]
  target_tenant: {type: string, required: true, update_allowed: true}
  action:
    type: string
    required: true
    constraints:
      - allowed_values: [access_as_shared, access_as_external]
  object_id: {type: string, required: true}
  tenant_id: {type: string}
