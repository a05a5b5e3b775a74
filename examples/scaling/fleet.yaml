heat_template_version: 2021-04-16
description: Web servers behind a load balancer, grown and shrunk by webhook

parameters:
  image: {type: string, default: cirros}
  flavor: {type: string, default: m1.tiny}

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 10.40.0.0/24}

  balancer:
    type: OS::Octavia::LoadBalancer
    properties: {vip_subnet: {get_resource: subnet}}
  listener:
    type: OS::Octavia::Listener
    properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, protocol_port: 80}
  pool:
    type: OS::Octavia::Pool
    properties: {listener: {get_resource: listener}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}

  web:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 4
      rolling_updates: {min_in_service: 1, max_batch_size: 1}
      resource:
        type: member.yaml
        properties:
          image: {get_param: image}
          flavor: {get_param: flavor}
          network: {get_resource: network}
          subnet: {get_resource: subnet}
          pool: {get_resource: pool}

  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: 2
  shrink:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: web}
      adjustment_type: change_in_capacity
      scaling_adjustment: -1

outputs:
  grow_url: {value: {get_attr: [grow, alarm_url]}}
  shrink_url: {value: {get_attr: [shrink, alarm_url]}}
  pool: {value: {get_resource: pool}}
  addresses: {value: {get_attr: [web, outputs_list, address]}}
