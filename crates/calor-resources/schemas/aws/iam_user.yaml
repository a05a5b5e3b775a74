name: AWS::IAM::User
description: A user that belongs to the stack
properties:
  Path: {type: string}
  Groups: {type: list}
  LoginProfile:
    type: map
    schema:
      Password: {type: string, secret: true}
  Policies: {type: list}
