name: OS::Heat::InstanceGroup
description: A fixed number of instances from one launch configuration
properties:
  AvailabilityZones: {type: list, required: true}
  LaunchConfigurationName: {type: string, required: true, update_allowed: true}
  Size: {type: integer, required: true, update_allowed: true}
  LoadBalancerNames: {type: list}
  Tags:
    type: list
    items:
      type: map
      schema:
        Key: {type: string, required: true}
        Value: {type: string, required: true}
attributes:
  InstanceList: {type: string}
update_policy:
  RollingUpdate:
    type: map
    schema:
      MinInstancesInService: {type: integer, default: 0}
      MaxBatchSize: {type: integer, default: 1}
      PauseTime: {type: string, default: PT0S}
