#!/bin/sh
# Templates call the cfn tools under /opt/aws/bin, where their package does not put them.
if command -v cfn-create-aws-symlinks >/dev/null 2>&1; then
    cfn-create-aws-symlinks || true
fi
