//! Runs the script lines of `examples/ci/`, each job in a new clone and a new home, on a sandbox.
//!
//! What the hosts themselves do is played by a few scripts, which keep their data in `host/`.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use calor_model::Value;
use calor_source::File;

use crate::Project;
use crate::clouds::Cloud;
use crate::harness::{CALOR, Run};
use crate::manual::checkout;
use crate::stack_tests::git;

const GH: &str = r#"
case "$1 $2" in
'pr comment') test "$3 $4" = '7 --body-file' && cp "$5" "$HOST/comment" ;;
'api repos/team/infra/actions/artifacts?name='*)
    run='{"workflow_run": {"id": 9, "repository_id": 1, "head_repository_id": 1}}'
    test -e "$HOST/${2#*=}" || run=
    echo "{\"artifacts\": [$run]}" | jq -r "$4" ;;
'run download') test "$3" = 9 && cp "$HOST/$5" calor.plan ;;
*) exit 2 ;;
esac"#;

const CURL: &str = r#"
for url; do :; done
kept=$HOST/$(echo "$url" | tr / -)
case "$*" in
*'--data-urlencode body@comment.md api/projects/3/merge_requests/7/notes') cp comment.md "$HOST/comment" ;;
*'--upload-file calor.plan api/projects/3/packages/generic/'*) cp calor.plan "$kept" ;;
*'-o calor.plan '*) cp "$kept" calor.plan ;;
*) exit 2 ;;
esac"#;

struct Team {
    project: Project,
    recipe: Value,
    cloud: Cloud,
}

impl Team {
    fn new(recipe: &str) -> Self {
        let project = Project::new();
        let cloud = Cloud::start(&project);
        let entry = regex::Regex::new(r#"(?m)^(\s*"?)sandbox("?:)"#).unwrap();
        project.write("clouds.yaml", &*entry.replace(&cloud.sandbox.clouds_yaml(), "${1}prod$2"));
        for entry in fs::read_dir(checkout().join("examples/ci")).unwrap().map(Result::unwrap) {
            project.write(
                &format!("repo/{}", entry.file_name().display()),
                fs::read(entry.path()).unwrap(),
            );
        }
        let install = format!(r#"test "$*" = 'install wheel' && ln -sf '{CALOR}' "$HOST/calor""#);
        for (name, script) in [("gh", GH), ("curl", CURL), ("pip", &install), ("pipx", &install)] {
            let path = format!("host/{name}");
            project.write(&path, format!("#!/bin/sh\n{script}\n"));
            fs::set_permissions(project.path(&path), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let file =
            File::new(recipe, fs::read_to_string(project.path("repo").join(recipe)).unwrap());
        let recipe = file.document().unwrap().root.value().clone();
        git(&project, "init -q repo");
        let team = Self { project, recipe, cloud };
        team.commit("m1.tiny");
        team
    }

    fn commit(&self, flavor: &str) {
        let text = fs::read_to_string(checkout().join("examples/ci/calor.yaml")).unwrap();
        self.project.write("repo/calor.yaml", text.replace("m1.tiny", flavor));
        git(&self.project, "-C repo add .");
        git(&self.project, "-C repo commit -q --allow-empty -m change");
    }

    /// Gives the first step that failed, if any did.
    fn job(&self, name: &str) -> Option<Run> {
        for folder in ["job", "home"] {
            fs::remove_dir_all(self.project.path(folder)).ok();
        }
        git(&self.project, "clone -q repo job");
        match self.recipe.get("jobs") {
            Some(jobs) => self.on_github(&jobs[name]),
            None => self.on_gitlab(&self.recipe[name]),
        }
    }

    fn on_github(&self, job: &Value) -> Option<Run> {
        let clouds = fs::read_to_string(self.project.path("clouds.yaml")).unwrap();
        let (mut failure, mut exported) = (None, HashMap::new());
        let known = HashMap::from([
            ("${{ vars.CALOR_WHEEL }}", "wheel"),
            ("${{ secrets.CLOUDS_YAML }}", &clouds),
            ("${{ github.token }}", "token"),
            ("${{ github.event.number }}", "7"),
        ]);
        for step in job["steps"].items() {
            if failure.is_some() && step["if"].as_str() != Some("${{ !cancelled() }}") {
                continue;
            }
            let Some(script) = step["run"].as_str() else {
                let given = |key| step["with"][key].as_str().unwrap();
                let here = |name| self.project.path("job").join(name);
                match step["uses"].as_str().unwrap().split('@').next().unwrap() {
                    "actions/checkout" => {}
                    "actions/upload-artifact" => {
                        let name: &String = &exported[given("name")];
                        fs::copy(here(given("path")), self.project.path("host").join(name))
                            .unwrap();
                    }
                    _ => assert!(
                        fs::read_to_string(here(given("sarif_file"))).unwrap().contains("2.1.0")
                    ),
                }
                continue;
            };
            let set = self.recipe["env"].entries().iter().chain(step["env"].entries());
            let mut variables: Vec<_> =
                set.map(|(name, it)| (&**name, known[it.as_str().unwrap()])).collect();
            variables.extend([
                ("GITHUB_REPOSITORY", "team/infra"),
                ("GITHUB_ENV", "../host/exported"),
                ("GITHUB_STEP_SUMMARY", "../host/comment"),
            ]);
            failure = failure.or(self.shell(script, &variables));
            for (name, value) in self.host("exported").lines().filter_map(|it| it.split_once('=')) {
                exported.insert(format!("${{{{ env.{name} }}}}"), value.to_owned());
            }
        }
        failure
    }

    fn on_gitlab(&self, job: &Value) -> Option<Run> {
        let lines =
            self.recipe["default"]["before_script"].items().iter().chain(job["script"].items());
        let lines: Vec<_> = lines.map(|line| line.as_str().unwrap()).collect();
        let variables = [
            ("OS_CLIENT_CONFIG_FILE", "../clouds.yaml"),
            ("CALOR_WHEEL", "wheel"),
            ("COMMENT_TOKEN", "token"),
            ("CI_JOB_TOKEN", "token"),
            ("CI_API_V4_URL", "api"),
            ("CI_PROJECT_ID", "3"),
            ("CI_MERGE_REQUEST_IID", "7"),
        ];
        self.shell(&lines.join("\n"), &variables)
    }

    fn shell(&self, script: &str, variables: &[(&str, &str)]) -> Option<Run> {
        let (mut shell, host) = (self.project.program("bash"), self.project.path("host"));
        shell.env("PATH", format!("{}:{}", host.display(), std::env::var("PATH").unwrap()));
        shell.env("HOST", host).envs(variables.iter().copied());
        shell.current_dir(self.project.path("job")).args(["-euc", script]);
        Some(self.project.finished(script, &shell.output().unwrap()))
            .filter(|run| run.code != Some(0))
    }

    fn host(&self, name: &str) -> String {
        fs::read_to_string(self.project.path("host").join(name)).unwrap_or_default()
    }

    #[track_caller]
    fn passes(&self, job: &str) {
        self.job(job).inspect(|run| panic!("{run}"));
    }

    #[track_caller]
    fn fails(&self, job: &str) -> Run {
        self.job(job).unwrap()
    }

    fn calor(&self, line: &str) -> serde_json::Value {
        self.project.json(&format!("{line} --project-file repo/calor.yaml"))
    }
}

fn follow(recipe: &str) {
    let team = Team::new(recipe);
    team.passes("check");
    assert_eq!(team.cloud.sandbox.request_count(), 0);
    team.passes("plan");
    assert!(team.host("comment").contains("**3 to create**"), "{}", team.host("comment"));
    // A merge makes another commit of the same files.
    team.commit("m1.tiny");
    team.passes("apply");
    assert_eq!(team.calor("show app")["status"], "CREATE_COMPLETE");
    team.passes("drift");

    team.commit("m1.medium");
    team.fails("plan");
    assert!(team.host("comment").contains("rule `small-servers` refuses `server`"));
    assert!(team.fails("apply").stderr.contains("No plan was reviewed"));

    team.commit("m1.small");
    team.passes("plan");
    team.calor("up app -y --replace attachment --parameter flavor=m1.tiny");
    assert!(team.fails("apply").stderr.contains("has changed since"));
    team.passes("plan");
    team.passes("apply");
    assert_eq!(team.calor("show app")["parameters"]["flavor"], "m1.small");

    let server = team.calor("show app server")["physical_id"].as_str().unwrap().to_owned();
    team.project.template("rename.yaml", RENAME);
    team.project.succeed(&format!(
        "up rename --os-cloud prod --state elsewhere -y -t rename.yaml --import server={server}"
    ));
    assert_eq!(team.fails("drift").code, Some(3));
}

/// From another state, this is an edit by hand.
const RENAME: &str = "
resources:
  server:
    type: OS::Nova::Server
    properties: {name: by-hand, image: cirros, flavor: m1.tiny, networks: [{network: private}]}";

#[test]
fn on_github() {
    follow("github.yml");
}

#[test]
fn on_gitlab() {
    follow("gitlab.yml");
}
