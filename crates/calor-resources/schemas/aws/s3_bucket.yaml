name: AWS::S3::Bucket
description: An object container, in S3's terms
properties:
  AccessControl:
    type: string
    constraints:
      - allowed_values: [Private, PublicRead, PublicReadWrite, AuthenticatedRead, BucketOwnerRead, BucketOwnerFullControl]
  WebsiteConfiguration:
    type: map
    schema:
      IndexDocument: {type: string}
      ErrorDocument: {type: string}
  Tags:
    type: list
    items:
      type: map
      schema:
        Key: {type: string, required: true}
        Value: {type: string, required: true}
attributes:
  DomainName: {type: string}
  WebsiteURL: {type: string}
