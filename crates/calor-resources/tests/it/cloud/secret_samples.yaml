# Types that no case has. `hidden_secrets.rs` fails if one is in neither place.
- step: create
  resources:
    value: {type: OS::Heat::Value, properties: {value: 1}}
    none: {type: OS::Heat::None}
    delay: {type: OS::Heat::Delay}
    test: {type: OS::Heat::TestResource}
    random: {type: OS::Heat::RandomString}
    config: {type: OS::Heat::SoftwareConfig, properties: {config: run, outputs: [{name: result}]}}
    structured: {type: OS::Heat::StructuredConfig, properties: {config: {a: b}}}
    component: {type: OS::Heat::SoftwareComponent, properties: {configs: [{config: run, tool: script}]}}
    cloud_config: {type: OS::Heat::CloudConfig}
    multipart: {type: OS::Heat::MultipartMime, properties: {parts: [{config: {get_resource: config}}]}}
    host: {type: OS::Heat::DeployedServer}
    deployment: {type: OS::Heat::SoftwareDeployment, properties: &deploy {config: {get_resource: config}, server: {get_resource: host}}}
    structured_deployment: {type: OS::Heat::StructuredDeployment, properties: *deploy}
    deployments: {type: OS::Heat::SoftwareDeploymentGroup, properties: &each {config: {get_resource: config}, servers: {a: {get_resource: host}}}}
    structured_deployments: {type: OS::Heat::StructuredDeploymentGroup, properties: *each}
    old_deployments: {type: OS::Heat::SoftwareDeployments, properties: *each}
    old_structured_deployments: {type: OS::Heat::StructuredDeployments, properties: *each}
    handle: {type: OS::Heat::WaitConditionHandle}
    wait: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 5}}
    aws_handle: {type: AWS::CloudFormation::WaitConditionHandle}
    aws_wait: {type: AWS::CloudFormation::WaitCondition, properties: {Handle: {get_resource: aws_handle}, Timeout: 5}}
    update_handle: {type: OS::Heat::UpdateWaitConditionHandle}
    swift_handle: {type: OS::Heat::SwiftSignalHandle}
    swift_wait: {type: OS::Heat::SwiftSignal, properties: {handle: {get_resource: swift_handle}, timeout: 5}}
    group: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: OS::Heat::Value, properties: {value: 1}}}}
    chain: {type: OS::Heat::ResourceChain, properties: {resources: [OS::Heat::None]}}
    fleet: {type: OS::Heat::AutoScalingGroup, properties: {min_size: 1, max_size: 2, resource: {type: OS::Heat::None}}}
    policy: {type: OS::Heat::ScalingPolicy, properties: {auto_scaling_group_id: {get_resource: fleet}, adjustment_type: change_in_capacity, scaling_adjustment: 1}}
    stack: {type: OS::Heat::Stack, properties: {template: "heat_template_version: wallaby"}}
    aws_stack: {type: AWS::CloudFormation::Stack, properties: {TemplateURL: "http://calor.test/in.yaml"}}
    access: {type: OS::Heat::AccessPolicy, properties: {AllowedResources: [value]}}
    launch: {type: AWS::AutoScaling::LaunchConfiguration, properties: {ImageId: cirros, InstanceType: m1.tiny}}
    instances: {type: OS::Heat::InstanceGroup, properties: {AvailabilityZones: [nova], LaunchConfigurationName: {get_resource: launch}, Size: 1}}
    alarm: {type: OS::Aodh::Alarm, properties: {meter_name: cpu, threshold: 1}}
    order: {type: OS::Barbican::Order, properties: {type: key, algorithm: aes, bit_length: 256}}
