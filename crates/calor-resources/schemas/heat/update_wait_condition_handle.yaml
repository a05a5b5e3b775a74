name: OS::Heat::UpdateWaitConditionHandle
description: A wait handle that every update renews
