name: AWS::CloudFormation::WaitConditionHandle
description: A signed URL that guests report to
