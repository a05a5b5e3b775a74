heat_template_version: 2021-04-16

description: Machines that go through five steps, each on all of them before the next on any.

parameters:
  count: {type: number}
  run: {type: boolean, default: false}

resources:
  machines:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def: {type: OS::Heat::DeployedServer}

  config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      config: |
        #!/bin/bash
        echo "$EPOCHREALTIME"

  step1:
    type: OS::Heat::SoftwareDeploymentGroup
    condition: &run {get_param: run}
    properties: &step
      config: {get_resource: config}
      servers: {get_attr: [machines, refs_map]}
  step2: {type: OS::Heat::SoftwareDeploymentGroup, condition: *run, properties: *step, depends_on: step1}
  step3: {type: OS::Heat::SoftwareDeploymentGroup, condition: *run, properties: *step, depends_on: step2}
  step4: {type: OS::Heat::SoftwareDeploymentGroup, condition: *run, properties: *step, depends_on: step3}
  step5: {type: OS::Heat::SoftwareDeploymentGroup, condition: *run, properties: *step, depends_on: step4}

outputs:
  collectors:
    value: {get_attr: [machines, os_collect_config]}
  times:
    condition: *run
    value:
      - {get_attr: [step1, deploy_stdouts]}
      - {get_attr: [step2, deploy_stdouts]}
      - {get_attr: [step3, deploy_stdouts]}
      - {get_attr: [step4, deploy_stdouts]}
      - {get_attr: [step5, deploy_stdouts]}
