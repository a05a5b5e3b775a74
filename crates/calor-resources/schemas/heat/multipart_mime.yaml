name: OS::Heat::MultipartMime
description: Joins configs and texts into one message for cloud-init
properties:
  group: {type: string, default: 'Heat::Ungrouped'}
  parts:
    type: list
    default: []
    items:
      type: map
      schema:
        config: {type: string, required: true}
        filename: {type: string}
        type:
          type: string
          default: text
          constraints:
            - allowed_values: [text, multipart]
        subtype: {type: string}
attributes:
  config: {type: string}
