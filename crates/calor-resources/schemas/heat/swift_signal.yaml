name: OS::Heat::SwiftSignal
description: Holds the stack back until enough signals have reached a Swift object
properties:
  handle: {type: string, required: true}
  timeout:
    type: number
    required: true
    constraints:
      - range: {min: 1, max: 43200}
  count:
    type: integer
    default: 1
    constraints:
      - range: {min: 1, max: 1000}
attributes:
  data: {type: string}
