name: OS::Blazar::Host
description: Offers a compute host for reservations
properties:
  name: {type: string, required: true}
  extra_capability: {type: map}
attributes:
  hypervisor_hostname: {type: string}
  hypervisor_type: {type: string}
  hypervisor_version: {type: integer}
  vcpus: {type: integer}
  cpu_info: {type: map}
  memory_mb: {type: integer}
  local_gb: {type: integer}
  service_name: {type: string}
  reservable: {type: boolean}
  status: {type: string}
  trust_id: {type: string}
  extra_capability: {type: map}
  created_at: {type: string}
  updated_at: {type: string}
