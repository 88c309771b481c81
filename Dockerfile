FROM python:3.13-slim

ENV PYTHONUNBUFFERED=1
WORKDIR /src
COPY requirements/run.txt .
RUN pip install --no-cache-dir --only-binary :all: --requirement run.txt
COPY pyproject.toml README.md ./
COPY pente pente
COPY service service
COPY worker worker
RUN pip install --no-cache-dir --no-deps . && useradd --create-home --uid 1000 pente

USER 1000
ENV HOME=/home/pente
WORKDIR /home/pente
# Compile the kernels and index the fonts now. On another kind of CPU, a worker compiles again.
RUN python -c "import worker.descent.run, service.pages.plotting"

EXPOSE 8000
CMD ["pente", "api", "--host", "0.0.0.0", "--port", "8000"]
