- step: create
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.8.0.0/24}}
    config: {type: AWS::AutoScaling::LaunchConfiguration, properties: {ImageId: cirros, InstanceType: m1.tiny}}
    fleet:
      type: AWS::AutoScaling::AutoScalingGroup
      update_policy: {AutoScalingRollingUpdate: {MaxBatchSize: 1}}
      properties:
        AvailabilityZones: [nova]
        LaunchConfigurationName: {get_resource: config}
        MinSize: 1
        MaxSize: 3
        VPCZoneIdentifier: [{get_resource: subnet}]
        Tags: [{Key: role, Value: web}]
    more: {type: AWS::AutoScaling::ScalingPolicy, properties: {AutoScalingGroupName: {get_resource: fleet}, AdjustmentType: ChangeInCapacity, ScalingAdjustment: 1}}
    user: {type: AWS::IAM::User}
    key: {type: AWS::IAM::AccessKey, properties: {UserName: {get_resource: user}}}
  outputs:
    addresses: [{get_attr: [fleet, InstanceList]}, 10.8.0.*]
    user: [{get_attr: [key, UserName]}, ~~-user-*]
  holds:
    fleet.0: {flavor: {original_name: m1.tiny}, metadata: {role: web, metering.groupname: "@fleet"}}
- step: a new configuration rolls out
  resources:
    config: {properties: {InstanceType: m1.small}}
  replaces: [config]
  holds:
    fleet.0: {flavor: {original_name: m1.small}}
