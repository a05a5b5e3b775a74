# Save as .gitlab-ci.yml, and add a schedule. It needs these variables:
#   OS_CLIENT_CONFIG_FILE  of the type "File", with the text of a clouds.yaml
#   CALOR_WHEEL            the URL of calor's wheel
#   COMMENT_TOKEN          a project's access token with the scope `api`, to comment
default:
  image: python:3
  before_script:
    - pip install "$CALOR_WHEEL"
    # The plan is named for the files that it was made from, however they are merged.
    - project=$CI_API_V4_URL/projects/$CI_PROJECT_ID
    - plan=$project/packages/generic/calor-plans/$(git rev-parse 'HEAD^{tree}')/calor.plan

check:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # For a test that upgrades from another revision.
    GIT_DEPTH: "0"
  script:
    - calor validate .
    - calor test --junit junit.xml
  artifacts:
    when: always
    reports:
      junit: junit.xml

plan:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  script:
    - status=0; calor plan --all --out calor.plan -f markdown > comment.md || status=$?
    - >-
      curl -fsS -o /dev/null -H "PRIVATE-TOKEN: $COMMENT_TOKEN" --data-urlencode body@comment.md
      "$project/merge_requests/$CI_MERGE_REQUEST_IID/notes"
    - test "$status" = 0
    - >-
      curl -fsS -o /dev/null -H "JOB-TOKEN: $CI_JOB_TOKEN" --upload-file calor.plan "$plan"

apply:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - |
      if ! curl -fsSL -o calor.plan -H "JOB-TOKEN: $CI_JOB_TOKEN" "$plan"; then
        echo "No plan was reviewed for these files. Open a merge request from the present main." >&2
        exit 1
      fi
    - calor up --all --plan calor.plan --yes --wait-for-lock

drift:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - calor drift --all --exit-code
