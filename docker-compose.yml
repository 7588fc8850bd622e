# The demo project on Airflow and PostgreSQL, with Mailpit to catch its email.
#   make .env && docker compose up --build
# The review site is at http://127.0.0.1:8080/psi/. Airflow makes the users' passwords:
#   docker compose exec api-server cat airflow/simple_auth_manager_passwords.json.generated
name: psi-jobs

x-airflow: &airflow
  build: .
  restart: unless-stopped
  environment:
    PSI_JOBS_CONFIG: /project/demo/psi.yml
    AIRFLOW_HOME: /project/airflow
    AIRFLOW__CORE__DAGS_FOLDER: /project/demo/dags
    AIRFLOW__CORE__EXECUTOR: LocalExecutor
    AIRFLOW__CORE__PARALLELISM: "4"
    AIRFLOW__CORE__LOAD_EXAMPLES: "False"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin,reviewer:user,approver:user,viewer:viewer
    AIRFLOW__API__HOST: 0.0.0.0  # inside the container; only 127.0.0.1 is published
    AIRFLOW__API__PORT: "8080"
    AIRFLOW__API__BASE_URL: http://127.0.0.1:8080
    AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run `make .env` first}
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://psi:${POSTGRES_PASSWORD:?run `make .env` first}@postgres:5432/psi
    AIRFLOW_CONN_PSI_HISTORY: postgres://psi:${POSTGRES_PASSWORD}@postgres:5432/psi
    AIRFLOW_CONN_PSI_SMTP: smtp://mailpit:1025?security=none
  volumes:
    - project:/project
  depends_on:
    demo: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: psi
      POSTGRES_DB: psi
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    ports: ["127.0.0.1:55432:5432"]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, psi]
      interval: 5s
      retries: 20

  mailpit:
    image: axllent/mailpit:v1.27
    restart: unless-stopped
    environment:
      MP_DISABLE_VERSION_CHECK: "true"
      MP_SMTP_DISABLE_RDNS: "true"
    ports: ["127.0.0.1:8025:8025"]
    healthcheck:
      test: [CMD, /mailpit, readyz]
      interval: 5s
      retries: 20

  migrate:
    <<: *airflow
    restart: "no"
    command: [airflow, db, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  demo:
    <<: *airflow
    restart: "no"
    command: [psi-jobs, demo, --dir, /project/demo, --for-airflow, "http://127.0.0.1:8080"]
    depends_on:
      migrate: {condition: service_completed_successfully}
      mailpit: {condition: service_healthy}

  api-server:
    <<: *airflow
    command: [airflow, api-server]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as u; u.urlopen("http://127.0.0.1:8080/api/v2/monitor/health")
      interval: 10s
      retries: 20

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob]
      interval: 60s
      start_period: 60s

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    depends_on:
      api-server: {condition: service_healthy}
    healthcheck:
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob]
      interval: 60s
      start_period: 60s

volumes:
  postgres:
  project:
