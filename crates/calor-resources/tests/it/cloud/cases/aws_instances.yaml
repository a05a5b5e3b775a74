- step: create
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}}
    router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
    interface: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
    group:
      type: AWS::EC2::SecurityGroup
      properties:
        GroupDescription: web
        SecurityGroupIngress: [{IpProtocol: icmp, FromPort: "-1", ToPort: "-1", CidrIp: 192.0.2.0/24}]
        SecurityGroupEgress: [{IpProtocol: TCP, FromPort: 443, ToPort: 443, CidrIp: 198.51.100.0/24}]
    data: {type: AWS::EC2::Volume, properties: {AvailabilityZone: nova, Size: 1, Tags: [{Key: use, Value: data}]}}
    logs: {type: AWS::EC2::Volume, properties: {AvailabilityZone: nova, Size: 1}}
    web:
      type: AWS::EC2::Instance
      properties:
        ImageId: cirros
        InstanceType: m1.tiny
        SubnetId: {get_resource: subnet}
        SecurityGroups: [{get_resource: group}]
        Tags: [{Key: role, Value: web}]
        UserData: "#!/bin/sh"
        Volumes: [{Device: /dev/vdb, VolumeId: {get_resource: data}}]
    plug: {type: AWS::EC2::VolumeAttachment, properties: {InstanceId: {get_resource: web}, VolumeId: {get_resource: logs}, Device: /dev/vdc}}
    address: {type: AWS::EC2::EIP, properties: {InstanceId: {get_resource: web}}}
    spare: {type: AWS::EC2::EIP}
  outputs:
    address: [{get_attr: [web, PrivateIp]}, 10.7.0.*]
    zone: [{get_attr: [web, AvailabilityZone]}, nova]
    allocation: [{get_attr: [address, AllocationId]}, "@address"]
  holds:
    group:
      security_group_rules:
        - {direction: ingress, protocol: icmp, port_range_min: null, remote_ip_prefix: 192.0.2.0/24}
        - {direction: egress, protocol: tcp, port_range_min: 443}
    data: {status: in-use, metadata: {use: data}}
    logs: {status: in-use}
    web: {metadata: {role: web}, ports: [{security_groups: ["@group"]}]}
    address: {fixed_ip_address: 10.7.0.*}
    spare: {port_id: null}
  meddle:
    - [compute, POST, servers/@web/metadata, {metadata: {role: other}}]
    - [network, PUT, floatingips/@address, {floatingip: {port_id: null}}]
  drifts: [web.Tags, address.InstanceId]
- step: update in place, and hand the instance to the other address
  resources:
    group: {properties: {SecurityGroupIngress: [{IpProtocol: tcp, FromPort: 22, ToPort: 22, SourceSecurityGroupName: default}]}}
    web: {properties: {InstanceType: m1.small, Tags: [{Key: role, Value: app}]}}
    address: {properties: {InstanceId: null}}
    link: {type: AWS::EC2::EIPAssociation, depends_on: address, properties: {EIP: {get_resource: spare}, InstanceId: {get_resource: web}}}
    plug: null
  holds:
    group: {security_group_rules: [{direction: ingress, port_range_min: 22}, {direction: egress}]}
    web: {metadata: {role: app}, flavor: {original_name: m1.small}}
    logs: {status: available}
    address: {port_id: null}
    spare: {fixed_ip_address: 10.7.0.*}
  final: true
- step: associate by allocation
  resources:
    link: {properties: {EIP: null, AllocationId: {get_attr: [address, AllocationId]}}}
  replaces: [link]
  holds:
    address: {fixed_ip_address: 10.7.0.*}
    spare: {port_id: null}
