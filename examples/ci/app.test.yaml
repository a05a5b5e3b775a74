stack: app
parameters: {flavor: m1.tiny}
steps:
  - run: up
    expect:
      resources: {attachment: {status: CREATE_COMPLETE}}
  - name: a resize keeps the data
    run: up
    parameters: {flavor: m1.small}
    expect: {changes: {server: update}, loses_data: false}
  - name: nobody deletes the data by mistake
    run: down
    expect: {refused: protect}
