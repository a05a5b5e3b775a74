- step: create
  resources:
    key: {type: OS::Nova::KeyPair, properties: {name: ~~-key}}
    pattern:
      type: OS::Magnum::ClusterTemplate
      properties:
        coe: kubernetes
        image: $NODE_IMAGE
        flavor: m1.small
        master_flavor: m1.small
        external_network: public
        docker_volume_size: 3
        labels: {auto_healing_enabled: false, max_node_count: 9}
    named:
      type: OS::Magnum::Cluster
      properties: {name: ~~-named, cluster_template: {get_resource: pattern}, keypair: {get_resource: key}}
    nameless: {type: OS::Magnum::Cluster, properties: {cluster_template: {get_resource: pattern}, node_count: 2}}
  outputs:
    status: [{get_attr: [named, status]}, CREATE_COMPLETE]
    labels: [{get_attr: [named, show, labels]}, {auto_healing_enabled: "False", max_node_count: "9", calor_marker: null}]
  holds:
    container-infra clustertemplates/@pattern: {name: ~~-pattern-*, flavor_id: m1.small, master_lb_enabled: true}
    container-infra clusters/@named: {name: ~~-named, keypair: ~~-key, node_count: 1}
- step: resize
  resources:
    named: {properties: {node_count: 3, create_timeout: 30}}
    nameless: {properties: {node_count: 1}}
  outputs:
    count: [{get_attr: [named, node_count]}, 3]
  holds:
    container-infra clusters/@named: {node_count: 3}
    container-infra clusters/@nameless: {node_count: 1}
  meddle:
    - [container-infra, DELETE, clusters/@nameless]
  drifts: [nameless]
- step: replace the template
  resources:
    pattern: {properties: {name: ~~-second, dns_nameserver: 192.0.2.53}}
    named: {properties: {master_count: 3}}
  replaces: [named, nameless, pattern]
  holds:
    container-infra clustertemplates/@pattern: {name: ~~-second, dns_nameserver: 192.0.2.53}
    container-infra clusters/@named: {cluster_template_id: "@pattern", master_count: 3}
  imports: true
