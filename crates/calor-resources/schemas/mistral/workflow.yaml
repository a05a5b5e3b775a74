name: OS::Mistral::Workflow
description: A workflow, which a signal runs
properties:
  name: {type: string}
  type:
    type: string
    required: true
    update_allowed: true
    constraints:
      - allowed_values: [direct, reverse]
  use_request_body_as_input: {type: boolean, update_allowed: true}
  tags: {type: list, update_allowed: true}
  description: {type: string, update_allowed: true}
  input: {type: map, update_allowed: true}
  output: {type: map, update_allowed: true}
  params: {type: map, update_allowed: true}
  task_defaults:
    type: map
    update_allowed: true
    schema:
      on_success: {type: list}
      on_error: {type: list}
      on_complete: {type: list}
      requires: {type: list}
      retry: {type: map}
      wait_before: {type: integer}
      wait_after: {type: integer}
      pause_before: {type: boolean}
      timeout: {type: integer}
      concurrency: {type: integer}
  tasks:
    type: list
    required: true
    update_allowed: true
    constraints:
      - length: {min: 1}
    items:
      type: map
      schema:
        name: {type: string, required: true}
        description: {type: string}
        input: {type: map}
        action: {type: string}
        workflow:
          type: string
          constraints:
            - custom_constraint: mistral.workflow
        publish: {type: map}
        on_success: {type: list}
        on_error: {type: list}
        on_complete: {type: list}
        policies: {type: map, support: hidden, dropped: true}
        requires: {type: list}
        retry: {type: map, formerly: [policies, retry]}
        wait_before: {type: integer, formerly: [policies, wait_before]}
        wait_after: {type: integer, formerly: [policies, wait_after]}
        pause_before: {type: boolean, formerly: [policies, pause_before]}
        timeout: {type: integer, formerly: [policies, timeout]}
        with_items: {type: string}
        keep_result: {type: boolean}
        concurrency: {type: integer, formerly: [policies, concurrency]}
        target: {type: string}
        join: {type: string}
attributes:
  data: {type: map}
  alarm_url: {type: string, volatile: true}
  executions: {type: list}
