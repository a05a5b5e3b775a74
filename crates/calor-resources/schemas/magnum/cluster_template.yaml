name: OS::Magnum::ClusterTemplate
description: The settings that container clusters are built from
properties:
  name: {type: string}
  image:
    description: The name or id of the servers' image. Its `os_distro` chooses Magnum's driver
    type: string
    required: true
    constraints:
      - custom_constraint: glance.image
  flavor:
    description: The workers' flavor
    type: string
    constraints:
      - custom_constraint: nova.flavor
  master_flavor:
    description: The control plane's flavor
    type: string
    constraints:
      - custom_constraint: nova.flavor
  keypair:
    description: A key pair for the servers
    type: string
    constraints:
      - custom_constraint: nova.keypair
  external_network:
    description: The name or id of the network that gives floating IPs
    type: string
    required: true
    resolve: neutron.network
    constraints:
      - custom_constraint: neutron.network
  fixed_network:
    description: The network for the servers. Without one each cluster makes its own
    type: string
    resolve: neutron.network
    constraints:
      - custom_constraint: neutron.network
  fixed_subnet:
    description: The subnet for the servers
    type: string
    resolve: neutron.subnet
    constraints:
      - custom_constraint: neutron.subnet
  dns_nameserver:
    description: The servers' name server
    type: string
    constraints:
      - custom_constraint: ip_addr
  docker_volume_size:
    description: The gigabytes of each server's volume for containers. With `devicemapper` it must be 3 or more
    type: integer
    constraints:
      - range: {min: 1}
  docker_storage_driver:
    description: How containers are stored
    type: string
    default: devicemapper
    constraints:
      - allowed_values: [devicemapper, overlay]
  coe:
    description: The orchestration engine. Today's Magnum has only `kubernetes`
    type: string
    required: true
    constraints:
      - allowed_values: [kubernetes, swarm, mesos]
  network_driver:
    description: The containers' network, such as `calico`
    type: string
  volume_driver:
    description: It is `cinder` for Kubernetes, and otherwise `rexray`
    type: string
    constraints:
      - allowed_values: [cinder, rexray]
  http_proxy: {description: A proxy for the servers to use, type: string}
  https_proxy: {description: The same for HTTPS, type: string}
  no_proxy:
    description: The hosts to reach without a proxy, with commas between them
    type: string
  labels: {description: Settings for Magnum's driver, type: map}
  tls_disabled: {description: Whether the cluster's API goes without TLS, type: boolean, default: false}
  public:
    description: Whether all projects can use it. That takes an administrator
    type: boolean
    default: false
    update_allowed: true
  registry_enabled: {description: Whether each cluster runs a registry of images, type: boolean, default: false}
  server_type:
    description: Virtual machines or bare metal
    type: string
    default: vm
    constraints:
      - allowed_values: [vm, bm]
  master_lb_enabled:
    description: Whether a load balancer stands before the control plane
    type: boolean
    default: true
  floating_ip_enabled: {description: Whether each server gets a floating IP, type: boolean, default: true}
