name: OS::Heat::SoftwareConfig
description: A script or other text for a server to boot with or to run
properties:
  group:
    description: The tool in the guest that handles the config, such as `script`
    type: string
    default: Heat::Ungrouped
  config:
    description: The config's body
    type: string
  options:
    description: Settings for the tool that runs it
    type: map
  inputs:
    description: The values that a deployment passes in
    type: list
    items:
      type: map
      schema:
        name:
          description: What the script calls it
          type: string
          required: true
        description:
          description: A note for people
          type: string
        type:
          description: The kind of value
          type: string
          default: String
          constraints:
            - allowed_values: [String, Number, CommaDelimitedList, Json, Boolean]
        default:
          description: The value if the deployment gives none
          type: any
        replace_on_change:
          description: Whether a new value replaces the deployment instead of updating it
          type: boolean
          default: false
  outputs:
    description: The values that a deployment gets back
    type: list
    items:
      type: map
      schema:
        name:
          description: What the script calls it
          type: string
          required: true
        description:
          description: A note for people
          type: string
        type:
          description: The kind of value
          type: string
          default: String
          constraints:
            - allowed_values: [String, Number, CommaDelimitedList, Json, Boolean]
        error_output:
          description: Whether a value in it fails the deployment
          type: boolean
          default: false
attributes:
  config:
    description: The config's body
    type: string
