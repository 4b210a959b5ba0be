# .gitlab-ci.yml. Set the CI variable FEATAUDIT_GIT_URL to your copy of feataudit. For a private copy on the same server,
# add this project to the copy's job token allowlist, and use https://gitlab-ci-token:$CI_JOB_TOKEN@HOST/PATH.git.
features:
  image: python:3.14
  script:
    - if [ -f dbt_project.yml ]; then pip install dbt-duckdb; fi
    - if [ -f dbt_project.yml ]; then dbt deps && dbt build; fi
    - python3 -m venv --clear .feataudit
    - .feataudit/bin/pip install --quiet "git+$FEATAUDIT_GIT_URL"
    - .feataudit/bin/feataudit run --db history/results.duckdb
  cache:
    # GitLab separates the caches of protected branches, so an unprotected branch cannot overwrite their history.
    - key: feataudit-$CI_COMMIT_REF_SLUG
      fallback_keys: [feataudit-copy-$CI_DEFAULT_BRANCH]
      paths: [history]
      when: always
    # A new unprotected branch starts from this copy. Protected branches write it and never read it.
    - key: feataudit-copy-$CI_COMMIT_REF_SLUG
      unprotect: true
      policy: push
      paths: [history]
      when: always
  artifacts:
    when: always
    expose_as: feataudit
    paths: [target/feataudit/]
    reports:
      junit: target/feataudit/junit.xml
