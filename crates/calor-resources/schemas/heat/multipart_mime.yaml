name: OS::Heat::MultipartMime
description: Joins configs and texts into one message for cloud-init
properties:
  group:
    description: The tool in the guest that handles the config, such as `script`
    type: string
    default: Heat::Ungrouped
  parts:
    description: What the message holds, in order
    type: list
    default: []
    items:
      type: map
      schema:
        config:
          description: The id of a config, or the text itself
          type: string
          required: true
        filename:
          description: The name that the guest sees
          type: string
        type:
          description: '`multipart` if the config is a message whose own parts are wanted'
          type: string
          default: text
          constraints:
            - allowed_values: [text, multipart]
        subtype:
          description: What follows `text/` in the content type; by default the file name less its extension
          type: string
attributes:
  config:
    description: The whole message
    type: string
