name: AWS::CloudWatch::Alarm
description: Watched a metric that guests pushed to Heat
support: retired
any_property: true
any_attribute: true
