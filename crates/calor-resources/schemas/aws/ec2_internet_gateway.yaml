name: AWS::EC2::InternetGateway
description: A VPC's way out to the external network
properties:
  Tags:
    type: list
    items:
      type: map
      refused: true
      schema:
        Key: {type: string, required: true}
        Value: {type: string, required: true}
