heat_template_version: 2021-04-16

description: Workers that start once a deployment has answered.

parameter_groups:
  - label: Size
    description: How much to run.
    parameters: [count, tier]
  - label: Access
    parameters: [password]

parameters:
  count:
    type: number
    label: Workers
    default: 1
    constraints:
      - range: {min: 1, max: 5000}
  tier:
    type: string
    default: test
    constraints:
      - allowed_values: [test, live]
  password:
    type: string
    label: Database password
    hidden: true
    constraints:
      - length: {min: 8}
  banner:
    type: string
    default: <script>document.title = "run"</script>

resources:
  host:
    type: OS::Heat::DeployedServer

  config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: password}]
      config: {get_file: parts/install.txt}

  install:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: host}
      config: {get_resource: config}
      input_values:
        password: {get_param: password}

  workers:
    type: OS::Heat::ResourceGroup
    depends_on: install
    properties:
      count: {get_param: count}
      resource_def:
        type: parts/worker.yaml
        properties:
          tier: {get_param: tier}

  <script>alert(1):
    type: OS::Heat::Value
    properties:
      value: {get_param: banner}

outputs:
  banner:
    value: {get_param: banner}
  password:
    value: {get_param: password}
