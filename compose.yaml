services:
  earmark:
    build: .
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      EARMARK_API_KEY: ${EARMARK_API_KEY:?set EARMARK_API_KEY to a long random string}
      EARMARK_STORE: postgresql://earmark@postgres/earmark
      EARMARK_SERVE_WORKERS: ${EARMARK_SERVE_WORKERS:-2}
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: earmark
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - voices:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=earmark"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  voices:
