- step: create
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
    web: {type: AWS::EC2::Instance, properties: {ImageId: cirros, InstanceType: m1.tiny, SubnetId: {get_resource: subnet}}}
    front:
      type: AWS::ElasticLoadBalancing::LoadBalancer
      properties:
        AvailabilityZones: [nova]
        Instances: [{get_resource: web}]
        Listeners: [{LoadBalancerPort: 80, InstancePort: 8080, Protocol: HTTP}]
        HealthCheck: {Target: "HTTP:8081/health", Interval: 30, Timeout: 5, HealthyThreshold: 2, UnhealthyThreshold: 3}
  outputs:
    address: [{get_attr: [front, DNSName]}, 10.9.0.*]
  holds:
    load-balancer lbaas/healthmonitors/@front.monitor-0: {healthmonitor: {type: HTTP, url_path: /health, delay: 30, max_retries: 2}}
    load-balancer lbaas/pools/@front.pool-0/members: {members: [{address: 10.9.0.*, protocol_port: 8080, monitor_port: 8081}]}
  meddle:
    - [load-balancer, DELETE, lbaas/healthmonitors/@front.monitor-0]
  drifts: [front.Instances, front.monitor-0]
- step: a group stands behind it too
  resources:
    config: {type: AWS::AutoScaling::LaunchConfiguration, properties: {InstanceId: {get_resource: web}}}
    fleet:
      type: AWS::AutoScaling::AutoScalingGroup
      properties:
        AvailabilityZones: [nova]
        LaunchConfigurationName: {get_resource: config}
        LoadBalancerNames: [{get_resource: front}]
        VPCZoneIdentifier: [{get_resource: subnet}]
        MinSize: 1
        MaxSize: 2
  holds:
    load-balancer lbaas/pools/@front.pool-0/members: {members: [{protocol_port: 8080}, {protocol_port: 8080}]}
