heat_template_version: 2021-04-16

description: The user data that starts Autostrap on a server, which needs `user_data_format` RAW

parameters:
  deploy_key:
    description: The private SSH key that reads the repositories
    type: string
    hidden: true
  override_yaml:
    description: The Hiera data that outranks all other
    type: string
    default: ""
  additional_config:
    description: More repositories of Hiera data, each `URL[#REVISION]::PATH[:PATH...]`, between spaces
    type: string
    default: ""
  extra_overrides:
    description: More levels for the hierarchy, just below the override, between spaces
    type: string
    default: ""
  config_repo:
    description: The repository of the project's configuration
    type: string
    default: ""
  config_branch:
    description: The branch, tag or commit of `config_repo`
    type: string
    default: master
  global_config_repo:
    description: The repository of the configuration that projects share
    type: string
    default: https://github.com/autostrap/global-config.git
  global_config_branch:
    description: The branch, tag or commit of `global_config_repo`
    type: string
    default: master
  scripts_repo:
    description: The repository of the next stage, whose `initialize_instance` is run
    type: string
    default: https://github.com/autostrap/bootstrap-scripts.git
  scripts_branch:
    description: The branch, tag or commit of `scripts_repo`
    type: string
    default: master
  openstackfacts_repo:
    description: The repository of the Puppet module openstackfacts
    type: string
    default: https://github.com/autostrap/puppet-openstackfacts.git
  openstackfacts_branch:
    description: The branch, tag or commit of `openstackfacts_repo`
    type: string
    default: master
  repodeploy_repo:
    description: The repository of the Puppet module repodeploy
    type: string
    default: https://github.com/autostrap/puppet-repodeploy.git
  repodeploy_branch:
    description: The branch, tag or commit of `repodeploy_repo`
    type: string
    default: master

resources:
  bootstrap_script:
    type: OS::Heat::MultipartMime
    properties:
      parts:
        - config:
            # The script has each placeholder in single quotes, which only another one could end.
            str_replace:
              template: {get_file: first_boot.sh}
              params:
                "@deploy_key@":
                  str_replace: {template: {get_param: deploy_key}, params: &quoted {"'": "'\\''"}}
                "@override_yaml@":
                  str_replace: {template: {get_param: override_yaml}, params: *quoted}
                "@additional_config@":
                  str_replace: {template: {get_param: additional_config}, params: *quoted}
                "@extra_overrides@":
                  str_replace: {template: {get_param: extra_overrides}, params: *quoted}
                "@config_repo@":
                  str_replace: {template: {get_param: config_repo}, params: *quoted}
                "@config_branch@":
                  str_replace: {template: {get_param: config_branch}, params: *quoted}
                "@global_config_repo@":
                  str_replace: {template: {get_param: global_config_repo}, params: *quoted}
                "@global_config_branch@":
                  str_replace: {template: {get_param: global_config_branch}, params: *quoted}
                "@scripts_repo@":
                  str_replace: {template: {get_param: scripts_repo}, params: *quoted}
                "@scripts_branch@":
                  str_replace: {template: {get_param: scripts_branch}, params: *quoted}
                "@openstackfacts_repo@":
                  str_replace: {template: {get_param: openstackfacts_repo}, params: *quoted}
                "@openstackfacts_branch@":
                  str_replace: {template: {get_param: openstackfacts_branch}, params: *quoted}
                "@repodeploy_repo@":
                  str_replace: {template: {get_param: repodeploy_repo}, params: *quoted}
                "@repodeploy_branch@":
                  str_replace: {template: {get_param: repodeploy_branch}, params: *quoted}

outputs:
  script:
    description: A MIME message that holds the script, and in it the key
    value: {get_attr: [bootstrap_script, config]}
